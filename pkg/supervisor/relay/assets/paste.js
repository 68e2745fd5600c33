// Gitea's editor attaches any file that is dropped on it, but of those that are pasted only pictures.
document.addEventListener("paste", (event) => {
	const files = [...event.clipboardData?.files ?? []];
	if (!event.target.matches?.(".markdown-text-editor") || files.every((file) => file.type.startsWith("image/"))) {
		return;
	}
	event.preventDefault();
	event.stopPropagation();
	const dataTransfer = new DataTransfer();
	files.forEach((file) => dataTransfer.items.add(file));
	event.target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}, true);
