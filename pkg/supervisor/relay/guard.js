// Runs before Gitea's scripts. They obey attributes in the page, which an injection flaw would let an agent write.
(() => {
	"use strict";
	const proof = "{proof}";
	const {confirm, fetch} = window;

	// Gitea reloads a PR's merge box, and expects its inline script to run at once. As a file, that would come too late.
	const fetchMergeBox = async (url, options) => {
		const response = await fetch(url, options);
		const box = new DOMParser().parseFromString(await response.clone().text(), "text/html");
		await Promise.all([...box.scripts].map((script) => import(script.getAttribute("src"))));
		return response;
	};

	// A verdict is confirmed in the browser's own dialog, which no markup can answer, cover or reword.
	const reviewPath = /^\/[\w.-]+\/([\w.-]+)\/pulls\/(\d+)\/files\/reviews\/submit$/;
	const questions = new Map([["approve", "Approve"], ["reject", "Request changes to"]]);
	window.fetch = async (resource, options) => {
		const url = new URL(resource, location.href);
		if (/\/pulls\/\d+\/merge_box$/.test(url.pathname)) {
			return fetchMergeBox(url, options);
		}
		const review = reviewPath.exec(url.pathname);
		const types = options?.body instanceof FormData ? options.body.getAll("type") : [];
		if (!review || url.search || types.length > 1 || !(options?.body instanceof FormData)) {
			return fetch(resource, options);
		}
		const type = types[0] ?? "comment";
		if (type !== "comment" && !(questions.has(type) && confirm(`${questions.get(type)} #${review[2]} of ${review[1]}?`))) {
			return Response.json({errorMessage: "The review was not sent."}, {status: 400});
		}
		const headers = new Headers(options.headers);
		headers.set("X-Forge-Proof", proof);
		return fetch(url, {...options, headers});
	};

	// htmx sends any request that an attribute names, with no click. It may write only where Gitea's own pages use it.
	const repository = String.raw`/[\w.-]+/[\w.-]+`;
	const writable = new RegExp("^(/notifications/status|" + repository +
		String.raw`/(lastcommit/.*|_preview/.*|action/(un)?watch|upload-file|(issues|pulls)/(attachments|\d+/watch)))$`);
	const {open} = XMLHttpRequest.prototype;
	XMLHttpRequest.prototype.open = function (method, address, ...rest) {
		const {pathname} = new URL(address, location.href);
		if (method.toUpperCase() !== "GET" && !(writable.test(pathname) && !/%2e|%2f|%5c/i.test(pathname))) {
			throw new Error(`forge does not let this page send ${method} to ${pathname}`);
		}
		return open.call(this, method, address, ...rest);
	};

	// Only the user leaves the site, because an address can carry data.
	window.navigation?.addEventListener("navigate", (event) => {
		if (!event.userInitiated && new URL(event.destination.url).origin !== location.origin) {
			event.preventDefault();
		}
	});
})();
