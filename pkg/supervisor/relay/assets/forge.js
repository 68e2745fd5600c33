// Keeps forge's own parts of a page live. The relay lets no markup of Gitea's have the elements that this acts on.
(() => {
	"use strict";
	const own = "/-/forge/";
	const nav = document.querySelector("forge-nav"), banner = document.querySelector("forge-banner");
	const panel = document.querySelector("forge-panel");
	if (!nav) {
		return;
	}

	const ages = new Intl.RelativeTimeFormat("en", {style: "short"});
	const showAges = (root = document) => {
		for (const time of root.querySelectorAll("forge-home time")) {
			const seconds = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
			const [length, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([length]) => seconds >= length) ?? [];
			time.textContent = unit ? ages.format(-Math.floor(seconds / length), unit) : "just now";
		}
	};
	showAges();
	setInterval(showAges, 10000);

	const load = async (path) => {
		const response = await fetch(own + path);
		if (!response.ok) {
			throw new Error((await response.json()).errorMessage);
		}
		const parsed = document.createElement("template");
		parsed.innerHTML = await response.text();
		showAges(parsed.content);
		return [...parsed.content.children];
	};

	// What has not changed stays, with its selection and whatever the user has unfolded.
	const update = (old, fresh) => {
		const bare = (element) => element.outerHTML.replaceAll(' open=""', "");
		if (bare(old) !== bare(fresh)) {
			old.replaceWith(fresh);
		}
	};

	const loadedDigest = panel?.querySelector("forge-state").dataset.digest;
	const refresh = async () => {
		const home = document.querySelector("forge-home"), rows = [...document.querySelectorAll("forge-standing")];
		if (home) {
			update(home, ...await load("home"));
		}
		if (loadedDigest) {
			const [state] = await load(`items/${panel.dataset.repo}/${panel.dataset.number}`);
			panel.querySelector(".stale").hidden &&= state.dataset.digest === loadedDigest;
			update(panel.querySelector("forge-state"), state);
		}
		if (rows.length > 0) {
			const fresh = await load(`standings/${rows[0].dataset.repo}?numbers=${rows.map((row) => row.dataset.number)}`);
			fresh.forEach((row, i) => update(rows[i], row));
		}
	};

	let restarted = false, gone = false;
	const announce = (text) => {
		banner.textContent = text || (restarted ? "forge has restarted. Reload this page before you go on. What you typed is kept." : "");
		banner.hidden = !banner.textContent;
	};

	// One refresh runs at a time, and one more follows for all that changed meanwhile.
	let refreshing = false, wanted = false;
	const changed = async () => {
		for (wanted = true; wanted && !refreshing; refreshing = false) {
			[refreshing, wanted] = [true, false];
			await refresh().then(() => gone || announce(""), (error) => gone || announce(`This page may be out of date. ${error.message}`));
			// A panel's refresh reads git, and busy agents bring changes all the time.
			await new Promise((resolve) => setTimeout(resolve, panel ? 1500 : 0));
		}
	};

	// A hidden tab lets go of its stream, because a browser has only six connections for all tabs.
	let stream, retry;
	const connect = () => {
		stream?.close();
		clearTimeout(retry);
		if (document.hidden) {
			return;
		}
		let answered = false;
		stream = new EventSource(own + "events");
		stream.addEventListener("instance", (event) => {
			[answered, gone, restarted] = [true, false, event.data !== nav.dataset.instance && !document.querySelector("forge-home")];
		});
		stream.onmessage = (event) => {
			Object.assign(nav.querySelector("forge-badge"), {textContent: event.data, hidden: event.data === "0"});
			if (document.querySelector("forge-home")) {
				document.title = (event.data === "0" ? "" : `(${event.data}) `) + "Inbox · forge";
			}
			changed();
		};
		stream.onerror = () => {
			stream.close();
			gone = !answered;
			retry = setTimeout(connect, 1500);
			announce(gone ? "forge has stopped. Run “forge open” to go on. What you typed is kept." : "This page is no longer live. Reload it.");
		};
	};
	connect();
	document.addEventListener("visibilitychange", connect);
	window.addEventListener("beforeunload", () => stream && (stream.onerror = () => {
		stream.close();
		retry = setTimeout(connect, 1500);
	}));

	// While nothing listens, a link or a form would replace the page with the browser's own error.
	const stay = (event) => {
		event.preventDefault();
		event.stopPropagation();
		banner.animate({opacity: [0.2, 1]}, 400);
	};

	document.addEventListener("click", async (event) => {
		const link = event.target.closest("a[href]"), copy = event.target.closest("forge-command button");
		if (gone && link?.origin === location.origin) {
			stay(event);
		} else if (event.target.closest("forge-panel .reload")) {
			location.reload();
		} else if (copy) {
			const code = copy.previousElementSibling;
			getSelection().selectAllChildren(code);
			await navigator.clipboard.writeText(code.textContent);
			copy.textContent = "Copied";
			setTimeout(() => copy.textContent = "Copy", 1500);
		}
	}, true);

	// A draft that is put back must be seen.
	panel?.addEventListener("input", (event) => event.target.closest("details").open = true);

	document.addEventListener("submit", async (event) => {
		const form = event.target;
		if (gone) {
			return stay(event);
		}
		if (!panel?.contains(form)) {
			return;
		}
		event.preventDefault();
		const button = form.querySelector("button"), output = form.querySelector("output"), message = form.querySelector("textarea");
		[button.disabled, output.className, output.textContent] = [true, "", "Starting…"];
		try {
			const response = await fetch(form.action, {method: "POST", body: new FormData(form)});
			if (!response.ok) {
				throw new Error((await response.json()).errorMessage);
			}
			output.innerHTML = await response.text();
			message.value = "";
		} catch (error) {
			[output.className, output.textContent] = ["alarm", error.message];
		}
		button.disabled = false;
	}, true);
})();
