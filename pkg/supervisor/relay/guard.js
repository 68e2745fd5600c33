// Runs before Gitea's scripts. They obey attributes in the page, which an injection flaw would let an agent write.
(() => {
	"use strict";
	const proof = "{proof}";
	const {confirm, fetch} = window;

	// The relay lets no markup of Gitea's have this element, and puts it before all that an agent wrote.
	let panel = {};
	document.addEventListener("DOMContentLoaded", () => panel = {...document.querySelector("forge-panel")?.dataset});

	// question returns "" for a request that needs none, null for one that is refused, and undefined for one that decides nothing.
	const reviewPath = /^\/[\w.-]+\/([\w.-]+)\/pulls\/(\d+)\/files\/reviews\/submit$/;
	const revisionPath = /^\/-\/forge\/items\/([\w.-]+)\/(\d+)\/revision$/;
	const question = (url, form) => {
		const review = reviewPath.exec(url.pathname), [, repository, number] = review ?? revisionPath.exec(url.pathname) ?? [];
		if (!number || url.search || !(form instanceof FormData) || form.getAll("type").length > 1) {
			return undefined;
		}
		const isShown = repository === panel.repo && number === panel.number;
		const item = isShown ? panel.name : `#${number} of ${repository}`;
		if (!review) {
			return `Have an agent work on ${item}?\n\n${form.get("message") ?? ""}`.trim();
		}
		return new Map([
			["comment", ""],
			["approve", `Approve ${item}?` + (isShown && panel.warnings ? `\n\nIt has warnings (${panel.warnings}).` : "")],
			["reject", `Request changes to ${item}?`],
		]).get(form.get("type") ?? "comment") ?? null;
	};

	// A verdict or a revision is confirmed in the browser's own dialog, which no markup can answer, cover or reword.
	window.fetch = async (resource, options) => {
		const url = new URL(resource, location.href);
		const asked = question(url, options?.body);
		if (asked === undefined) {
			return fetch(resource, options);
		}
		if (asked === null || (asked && !confirm(asked))) {
			return Response.json({errorMessage: "It was not sent."}, {status: 400});
		}
		const headers = new Headers(options.headers);
		headers.set("X-Forge-Proof", proof);
		headers.set("X-Forge-Shown", panel.content ?? "");
		return fetch(url, {...options, headers});
	};

	// htmx sends any request that an attribute names, with no click. It may write only where Gitea's own pages use it.
	const writable = /^\/[\w.-]+\/[\w.-]+\/(lastcommit\/.*|(issues|pulls)\/attachments)$/;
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
