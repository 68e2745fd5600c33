// Makes a comment on a line name the code that the page shows, so that the agent is quoted that line.
(() => {
	"use strict";
	const part = /\/pulls\/\d+\/(?:files|commits)\/(?:\w*\.\.\.?)?([0-9a-f]+|HEAD)\/?$/.exec(location.pathname);
	if (part) {
		// Gitea counts the old side's lines in the whole diff, where those of a part of it are other lines.
		const style = document.createElement("style");
		style.textContent = ".add-code-comment-left { display: none !important; }";
		document.head.append(style);
	}
	// A comment's form is fetched when it opens, and names the PR's head at that time.
	document.addEventListener("submit", (event) => {
		const field = event.target.querySelector("input[name=latest_commit_id]");
		const shown = part?.[1] ?? document.querySelector(".viewed-file-form")?.dataset.headcommit;
		if (field && /^[0-9a-f]{40}$/.test(shown ?? "")) {
			field.value = shown;
		}
	}, true);
})();
