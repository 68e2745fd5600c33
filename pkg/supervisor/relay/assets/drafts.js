// Keeps what the user types on Gitea's pages in the browser's storage, until the forge has taken it.
// A draft is read only on the pages of its own PR or issue, and only ever becomes a field's value or a node's text.
(() => {
	"use strict";
	const item = /^(\/forge\/[\w.-]+)\/(?:pulls|issues)\/(\d+|new)(?=\/|$)/.exec(location.pathname);
	if (!item) {
		return;
	}
	const family = "forge-draft ";
	const scope = `${family}${item[1].toLowerCase()}/${item[2]} `;
	const maxDrafts = 200;
	const maxCharacters = 1_000_000;
	const tab = location.pathname.startsWith(`${item[0]}/files`) ? "/files" : "";

	const all = (selector, root = document) => [...root.querySelectorAll(selector)];
	const valueIn = (form, name) => form.querySelector(`input[name="${name}"]`)?.value ?? "";

	// Storage

	const storedKeys = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));

	const read = (key) => {
		try {
			const draft = JSON.parse(localStorage.getItem(key));
			return typeof draft.text === "string" && Array.isArray(draft.files) ? draft : null;
		} catch {
			return null;
		}
	};

	// makeRoom drops the oldest drafts that do not fit beside a new one.
	const makeRoom = (key, size) => {
		const others = storedKeys(family).filter((other) => other !== key)
			.map((other) => ({other, time: read(other)?.time ?? 0})).sort((a, b) => b.time - a.time);
		others.forEach(({other}, index) => {
			size += other.length + localStorage.getItem(other).length;
			if (index + 1 >= maxDrafts || size > maxCharacters) {
				localStorage.removeItem(other);
			}
		});
	};

	const unsaved = new Set();

	const write = (key, draft) => {
		const stored = JSON.stringify(draft);
		unsaved.add(key);
		if (key.length + stored.length > maxCharacters / 2) {
			return;
		}
		try {
			makeRoom(key, key.length + stored.length);
			localStorage.setItem(key, stored);
			unsaved.delete(key);
		} catch {
			// The storage is full or off. Gitea then warns before the page is left.
		}
	};

	const forget = (key) => {
		unsaved.delete(key);
		offers.get(key)?.remove();
		offers.delete(key);
		if (offers.size === 0) {
			box.remove();
		}
		try {
			localStorage.removeItem(key);
		} catch {
			// Nothing was stored.
		}
	};

	// Each tab writes a new issue on a sheet of its own. The id is stored only between pages, so a duplicated tab does not get it.
	let sheet = "";
	if (item[2] === "new") {
		sheet = String(Math.random());
		try {
			sheet = sessionStorage.getItem(scope) ?? sheet;
			sessionStorage.removeItem(scope);
			addEventListener("pageshow", () => sessionStorage.removeItem(scope));
			addEventListener("pagehide", () => sessionStorage.setItem(scope, sheet));
		} catch {
			// The storage is off.
		}
	}

	// Fields

	// lineAt returns the text of a line of the diff, and the button that begins a comment on it.
	const lineAt = (path, side, line) => {
		const table = all("table[data-path]").find((candidate) => candidate.dataset.path === path);
		const button = table && all(".add-code-comment", table).find((b) => b.dataset.side === side && b.dataset.idx === line);
		return {button, quote: button?.closest("td").querySelector(".code-inner")?.textContent.trim().slice(0, 200) ?? ""};
	};

	// placeOf says what a field's text is for. It is null for a field that has no drafts.
	const placeOf = (field) => {
		const form = field.matches?.("textarea[name], input[name=title], input[name^=form-field-][type=text]") && field.closest("form");
		if (!form || field.closest(".markup")) {
			return null;
		}
		const edited = form.closest(".edit-content-zone") ?? form.querySelector("[data-update-url][type=submit]");
		const target = edited?.dataset.updateUrl ?? form.getAttribute("action") ?? "";
		if (!target.startsWith(`${item[1]}/`) && !field.closest("forge-panel")) {
			return null;
		}
		const [path, line, reply] = ["path", "line", "reply"].map((name) => valueIn(form, name));
		const side = ["left", "previous"].includes(valueIn(form, "side")) ? "left" : "right";
		// With the line's text in it, a draft does not pass to the line that a push puts at the same number.
		const quote = line && !reply ? lineAt(path, side, line).quote : "";
		// Nor does an edit pass to a text that has been rewritten since. A title has no version but its words.
		const version = edited ? edited.dataset.contentVersion ?? field.defaultValue : "";
		return {target, name: field.name, template: valueIn(form, "template-file"), isEdit: !!edited, version, sheet, path, side, line, reply, quote};
	};

	const keyOf = (place) => scope + JSON.stringify(place);
	const fields = (root) => all("textarea, input", root).filter(placeOf);
	const fieldOf = (key) => fields().find((field) => keyOf(placeOf(field)) === key);

	// uploads lists the files that wait to be sent with a text. Gitea itself reloads those of an edit.
	const uploads = (field) => {
		const form = field.closest("form");
		if (field.name !== "content" || placeOf(field).isEdit) {
			return [];
		}
		const fresh = (form.querySelector(".dropzone")?.dropzone?.files ?? []).filter((file) => file.uuid);
		const kept = all(".forge-draft-file input:checked", form).map((box) => ({uuid: box.value, name: box.dataset.name}));
		return [...kept, ...fresh].map(({uuid, name}) => ({uuid, name}));
	};

	// finished has the text that a field held when it was sent or cancelled. The browser may yet report that as a change.
	const finished = new WeakMap();

	const save = (field) => {
		const place = placeOf(field);
		if (!place || finished.get(field) === field.value) {
			return;
		}
		finished.delete(field);
		const files = uploads(field);
		if (files.length === 0 && (field.value.trim() === "" || field.value === field.defaultValue)) {
			forget(keyOf(place));
			return;
		}
		write(keyOf(place), {text: field.value, files, place, tab, time: Date.now()});
	};

	const element = (tag, properties, ...children) => {
		const made = Object.assign(document.createElement(tag), properties);
		made.append(...children);
		return made;
	};

	const restored = new WeakSet();

	const restore = (field) => {
		const draft = !restored.has(field) && read(keyOf(placeOf(field)));
		restored.add(field);
		if (!draft) {
			return;
		}
		field.value = draft.text;
		for (const {uuid, name} of draft.files) {
			const box = element("input", {type: "checkbox", name: "files", value: uuid, checked: true});
			box.dataset.name = name;
			field.closest(".field").after(element("label", {className: "forge-draft-file"}, box, ` Attach ${name}`));
		}
		// Gitea enables its buttons when it hears of a change.
		field.dispatchEvent(new Event("input", {bubbles: true}));
	};

	// Drafts whose fields are closed, on another tab, or gone

	const offers = new Map();
	const box = element("section", {className: "forge-drafts"}, element("h2", {}, "Not sent yet"));

	const describe = ({target, name, isEdit, path, line, reply}) => {
		if (line) {
			return `${reply ? "Your reply" : "Your comment"} on ${path}:${line}`;
		}
		if (name === "title") {
			return "Your title";
		}
		if (isEdit) {
			return target.endsWith("/content") ? "Your edit of the description" : "Your edit of a comment";
		}
		return target.endsWith("/reviews/submit") ? "Your review" : target.endsWith("/comments") ? "Your comment" : "Your text";
	};

	// openerOf returns the button of Gitea's that shows a draft's field on this page.
	const openerOf = (key, {target, name, isEdit, version, path, side, line, reply, quote}) => {
		if (reply) {
			return fieldOf(key)?.closest(".comment-code-cloud").querySelector(".comment-form-reply");
		}
		if (line) {
			const now = lineAt(path, side, line);
			return now.quote === quote ? now.button : null;
		}
		if (isEdit && name === "title") {
			return fieldOf(key) && document.querySelector("#issue-title-edit-show");
		}
		if (isEdit) {
			const zone = all(".edit-content-zone").find((candidate) => candidate.dataset.updateUrl === target && candidate.dataset.contentVersion === version);
			return zone?.closest(".comment").querySelector(".edit-content");
		}
		return target.endsWith("/reviews/submit") ? document.querySelector(".js-btn-review:not(.disabled)") : null;
	};

	const offer = (key, draft) => {
		const button = (label, onclick) => element("button", {type: "button", className: "ui tiny basic button", onclick}, label);
		const opener = openerOf(key, draft.place);
		const heading = element("header", {}, element("strong", {}, describe(draft.place)));
		if (opener) {
			heading.append(button("Continue", () => setTimeout(() => {
				opener.scrollIntoView({block: "center"});
				opener.click();
			})));
		} else if (sheet && fieldOf(keyOf({...draft.place, sheet}))) {
			heading.append(button("Continue", () => {
				sheet = draft.place.sheet;
				location.reload();
			}));
		} else if (draft.tab !== tab) {
			const href = item[0] + (draft.tab ? "/files" : "");
			heading.append(element("a", {href, className: "ui tiny basic button"}, draft.tab ? "Go to Files Changed" : "Go to Conversation"));
		} else {
			heading.append(element("span", {}, "Its place has changed, or is not shown here."));
		}
		heading.append(button("Copy", () => navigator.clipboard.writeText(draft.text)), button("Discard", () => {
			const field = fieldOf(key);
			if (field) {
				field.value = field.defaultValue;
				all(".forge-draft-file", field.closest("form")).forEach((file) => file.remove());
			}
			forget(key);
		}));
		const quote = draft.place.quote ? [element("code", {}, draft.place.quote)] : [];
		offers.set(key, element("article", {}, heading, ...quote, element("p", {}, draft.text)));
		box.append(offers.get(key));
	};

	const offerTheRest = () => {
		for (const key of storedKeys(scope)) {
			const draft = read(key);
			if (draft?.place && !fieldOf(key)?.getClientRects().length) {
				offer(key, draft);
			}
		}
		if (offers.size > 0) {
			document.querySelector(".issue-content, .diff-detail-box, .commits-table")?.before(box);
		}
	};

	// Sending

	const sameText = (a, b) => typeof a === "string" && a.replaceAll("\r\n", "\n").trim() === b.trim();

	// sentBy lists the fields whose text a request carries.
	const sentBy = (path, body) => fields().filter((field) => {
		const place = placeOf(field);
		return place.target === path && sameText(body.get(place.name), field.value) &&
			["path", "line", "reply"].every((name) => (body.get(name) ?? "") === place[name]);
	});

	// Gitea prints an error's name before its message.
	const failure = (message) => Object.assign(new Error(message), {name: ""});

	const send = window.fetch;
	window.fetch = async (resource, options) => {
		const body = options?.body;
		const isForm = body instanceof FormData || body instanceof URLSearchParams;
		const sent = isForm ? sentBy(new URL(resource, location.href).pathname, body) : [];
		if (sent.length === 0) {
			return send(resource, options);
		}
		for (const field of sent) {
			finished.delete(field);
			save(field);
		}
		const drafts = sent.map((field) => ({field, key: keyOf(placeOf(field)), text: field.value}));
		const kept = "Your text is kept. Reload the page, or run `forge open` if that fails.";
		const response = await send(resource, options).catch(() => {
			throw failure(`The forge does not answer. ${kept}`);
		});
		// A forge that has restarted sends the request on to its login, which ends in some page.
		if (response.ok && !response.redirected) {
			for (const {field, key} of drafts.filter(({field, text}) => field.value === text)) {
				finished.set(field, field.value);
				forget(key);
			}
			return response;
		}
		// Gitea shows a refusal well. Any other reply it would put in the place of a line's form, or take for success.
		const {errorMessage} = await response.clone().json().catch(() => ({}));
		if (response.status === 400 && errorMessage && !body.has("line")) {
			return response;
		}
		throw failure(errorMessage ? `${errorMessage} Your text is kept.` : `The forge did not take this. ${kept}`);
	};

	// Events

	const saveForm = (node) => node.closest("form") && fields(node.closest("form")).forEach(save);

	const start = () => {
		fields().forEach(restore);
		offerTheRest();
		new MutationObserver((changes) => {
			for (const {target, addedNodes} of changes) {
				if (target.matches?.(".dropzone .files") && !target.closest(".edit-content-zone")) {
					saveForm(target);
				}
				[...addedNodes].filter((node) => node.querySelector?.("textarea")).flatMap(fields).forEach(restore);
			}
		}).observe(document.body, {childList: true, subtree: true});
	};

	for (const type of ["input", "change", "ce-editor-content-changed"]) {
		document.addEventListener(type, ({target}) => target.closest?.(".forge-draft-file") ? saveForm(target) : save(target), true);
	}
	document.addEventListener("click", ({target}) => {
		const form = target.closest?.(".cancel.button, .cancel-code-comment")?.closest("form");
		for (const field of form ? fields(form) : []) {
			finished.set(field, field.value);
			forget(keyOf(placeOf(field)));
		}
	}, true);
	// The same PR in a second window must not go on from an older text.
	addEventListener("storage", ({key}) => {
		const [field, draft] = key?.startsWith(scope) ? [fieldOf(key), read(key)] : [];
		if (field && draft && !unsaved.has(key)) {
			field.value = draft.text;
		}
	});
	// Gitea's warning that changes may be lost is true only of what could not be stored.
	addEventListener("beforeunload", (event) => unsaved.size === 0 && event.stopImmediatePropagation(), true);

	// Gitea sets up its editors when the document is ready, and must have done so first.
	if (document.readyState === "complete") {
		start();
	} else {
		addEventListener("DOMContentLoaded", () => setTimeout(start));
	}
})();
