package relay

import (
	"bufio"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const (
	markAttribute = "data-forge-mark"
	// ownElements begins the names of forge's own elements. No page of Gitea's may have one, so none can pass for them.
	ownElements = "forge-"
)

// Slot is a place that one of Gitea's templates keeps for forge's own markup.
type Slot struct {
	Name string
	// Repo is a slug in the forge, and Number an item's there. Tab is the item's page that this is.
	Repo, Tab string
	Number    int64
}

func slotOf(tag html.Token) Slot {
	number, _ := strconv.ParseInt(attribute(tag, "data-number"), 10, 64)
	return Slot{Name: attribute(tag, "name"), Repo: attribute(tag, "data-repo"), Tab: attribute(tag, "data-tab"), Number: number}
}

// filterMarkup copies a page without the elements that act by themselves, in ways that a content policy does not stop.
// Scripts that bear the mark become files, and the others are dropped. Slots that bear it are filled.
// Every "<" that it writes begins a tag that it has checked, so a browser that parses the page otherwise finds no other.
func filterMarkup(w io.Writer, page io.Reader, mark string, own *scripts, fill func(Slot) template.HTML) error {
	out, tokens := bufio.NewWriter(w), html.NewTokenizer(page)
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			_, _ = out.WriteString(strings.ReplaceAll(string(tokens.Raw()), "<", "&lt;"))
			continue
		}
		tag := tokens.Token()
		switch {
		case kind == html.CommentToken, kind == html.DoctypeToken:
		case tag.Data == "script" && kind != html.EndTagToken:
			source := scriptSource(tokens)
			if attribute(tag, markAttribute) == mark {
				_, _ = out.WriteString(ownScript(tag, source, own))
			}
		case tag.Data == ownElements+"slot" && attribute(tag, markAttribute) == mark:
			_, _ = out.WriteString(string(fill(slotOf(tag))))
		case isAllowed(tag):
			_, _ = out.WriteString(withoutViewers(tag).String())
		}
	}
	return out.Flush()
}

// scriptSource reads up to the script's end tag.
func scriptSource(tokens *html.Tokenizer) string {
	if tokens.Next() != html.TextToken {
		return ""
	}
	source := string(tokens.Raw())
	tokens.Next()
	return source
}

// ownScript returns the element that loads one of the templates' scripts.
func ownScript(tag html.Token, source string, own *scripts) string {
	// A later Gitea has a content policy of its own, which asks for the nonce.
	tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool {
		return a.Key != "src" && a.Key != "type" && a.Key != "nonce"
	})
	if attribute(tag, "src") == "" {
		tag.Attr = append(tag.Attr, html.Attribute{Key: "src", Val: own.add(source)})
	}
	tag.Type = html.StartTagToken
	return tag.String() + "</script>"
}

func isAllowed(tag html.Token) bool {
	switch tag.Data {
	case "script", "base", "iframe", "frame", "frameset", "object", "embed":
		return false
	case "meta":
		// One refreshes to another site, and the other sets what htmx may do.
		return attribute(tag, "http-equiv") == "" && attribute(tag, "name") != "htmx-config"
	case "link":
		// Other kinds make the browser look up a host name, which can carry data.
		return slices.Contains([]string{"stylesheet", "icon", "alternate icon"}, attribute(tag, "rel"))
	}
	return !strings.Contains(tag.Data, "<") && !strings.HasPrefix(tag.Data, ownElements)
}

// withoutViewers leaves a diagram, a formula or a model as its source. The scripts that would draw them are not served.
func withoutViewers(tag html.Token) html.Token {
	tag.Attr = slices.DeleteFunc(tag.Attr, func(a html.Attribute) bool { return strings.Contains(a.Key, "<") })
	for i, a := range tag.Attr {
		switch {
		case a.Key == "class" && (tag.Data == "pre" || tag.Data == "code"):
			classes := slices.DeleteFunc(strings.Fields(a.Val), func(class string) bool {
				return class == "language-mermaid" || class == "language-math" || class == "is-loading"
			})
			tag.Attr[i].Val = strings.Join(classes, " ")
		case a.Key == "data-raw-file-link" && attribute(tag, "data-global-init") == "initRepoFileView":
			tag.Attr[i].Val = ""
		}
	}
	return tag
}

// attribute returns the first of that name, as a browser does.
func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
