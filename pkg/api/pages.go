package api

import "forge/pkg/api/wire"

// The calls for the review page, which is served on the workstation.
const (
	// PagePath returns the path of an item's page, or for 0 that of the home page.
	PagePath wire.Op[Request[int64], string] = "page path"
	// Details is Examine without the comments.
	Details wire.Op[Request[int64], ItemDetails] = "details"
	// Pages carries one HTTP connection to the forge's pages, as a stream in each direction.
	Pages wire.Op[Request[wire.None], wire.None] = "pages"
)

// ShownHeader has a content's digest: on an item's page, of what Gitea has rendered, and on a verdict, of what its tab showed.
const ShownHeader = "X-Forge-Shown"
