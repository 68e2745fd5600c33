package outtext

import (
	"bytes"
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode/utf8"

	"forge/pkg/text/issueref"
	"forge/pkg/text/pattern"
)

// textKind is the kind of text that prose is in.
type textKind int

const (
	plainText textKind = iota
	paragraph
	htmlBlock
)

var (
	// token finds the start of anything that may be live. It stops short of what could start the next one.
	token    = pattern.Lazy(`(?i)@|#\d+|gh\\?-\d|<|&(?:#x[0-9a-f]+|#\d+|[a-z][a-z0-9]*);|&#|\[\\?\^|` + issueref.Keyword)
	webURL   = pattern.Lazy("(?i)https?://[\\w.:-]+[/?#][^\\s<>()\\[\\]\"`|*]*")
	autolink = pattern.Lazy("^<https?://[^\\s<>`|\\\\]+>")
	linkHost = pattern.Lazy(`(?i)(?:(?:https?|ftp)://|www\.[^\s/]*\.)[^\s/]*$`)
	// Entities for these characters could spell out a token.
	tokenPart = pattern.Lazy(`[\w@#/:.%^-]`)
	// What may come before a reference to this repository: emphasis, an escape, or the first of #1/#2.
	bareLead = pattern.Lazy(`^(\d+[/-]|[.-]*)[_\\]*$`)
	// The rest of a colour such as #1a2b3c. Other letters may start a link, which would leave the number bare.
	colourTail    = pattern.Lazy(`^(?i)[a-f][0-9a-f]*[.,;)]?(\s|$)`)
	footnoteLabel = pattern.Lazy(`^[\w-]+\]`)
	mention       = pattern.Lazy(`^@[\w-]+(/[\w-]+)?`)
)

// prose breaks every live token in text.
func (w *rewriter) prose(text string, in textKind) string {
	urls := webURL().FindAllStringIndex(text, -1)
	var out []byte
	done := 0
	for {
		found := token().FindStringIndex(text[done:])
		if found == nil {
			return string(out) + text[done:]
		}
		start, end := done+found[0], done+found[1]
		for len(urls) > 0 && urls[0][1] <= start {
			urls = urls[1:]
		}
		t := hit{before: text[:start], text: text[start:end], after: text[end:], inURL: len(urls) > 0 && urls[0][0] < start}
		out = append(out, text[done:start]...)
		done = end
		switch t.text[0] {
		case '@':
			out = append(out, w.mute(t)...)
		case '#':
			replacement, slug := w.reference(t)
			// A slug that was itself changed, as forge/gh-1 is, stays and keeps the reference inert.
			if kept, ok := bytes.CutSuffix(out, []byte(slug)); ok {
				out = append(out[:len(kept)], replacement...)
			} else {
				out = append(out, t.broken(1)...)
			}
		case 'g', 'G':
			out = append(out, w.ghReference(t)...)
		case '<':
			out = append(out, w.tag(t, in)...)
		case '[':
			out = append(out, w.footnote(t, in)...)
		case '&':
			replacement, whole := w.entity(t, in)
			out = append(out, replacement...)
			if !whole {
				done = start + 1
			}
		default:
			out = append(out, w.closingKeyword(t)...)
		}
	}
}

// hit is a token with its surroundings.
type hit struct {
	before, text, after string
	inURL               bool
}

// broken returns the token with a break before its byte at i.
// In a URL that byte is percent-encoded instead, which is as inert and keeps the link working.
func (t hit) broken(i int) string {
	if t.inURL {
		return fmt.Sprintf("%s%%%02X%s", t.text[:i], t.text[i], t.text[i+1:])
	}
	return t.text[:i] + gap + t.text[i:]
}

// lead is the run of letters, digits and extra characters just before the token.
func (t hit) lead(extra string) string {
	start := len(t.before)
	for start > 0 && (alphanumeric(t.before[start-1:]) || strings.IndexByte(extra, t.before[start-1]) >= 0) {
		start--
	}
	return t.before[start:]
}

// midWord reports whether the token continues an ordinary word.
func (t hit) midWord() bool {
	lead := t.lead("")
	return lead != "" && (lead == t.before || endsIn(strings.TrimSuffix(t.before, lead), " \t\n(/"))
}

// afterHost reports whether the token follows the host of a URL, where a link may end.
func (t hit) afterHost() bool {
	const reach = 300
	return linkHost().MatchString(t.before[max(0, len(t.before)-reach):])
}

func (w *rewriter) mute(t hit) string {
	// An address or pkg@v1 stays, unless what precedes the @ may be an entity or become a link of its own.
	lead := t.lead("._+-\\")
	address := lead != "" && alphanumeric(lead[len(lead)-1:]) && !endsIn(strings.TrimSuffix(t.before, lead), "&#@")
	if address && !t.afterHost() || !alphanumeric(t.after) {
		return t.text
	}
	w.note("muted " + mention().FindString("@"+t.after[:min(len(t.after), 100)]))
	if t.inURL {
		return t.broken(0)
	}
	return t.text + gap
}

// reference rewrites #N. If it follows the forge's slug, that is returned too, to be removed.
func (w *rewriter) reference(t hit) (replacement, slug string) {
	if colourTail().MatchString(t.after) && !endsIn(t.before, "&") {
		return t.text, ""
	}
	lead := t.lead("._/-\\&")
	if w.Slug != "" && strings.EqualFold(lead, w.Slug) {
		slug = lead
	}
	number, _ := strconv.ParseInt(t.text[1:], 10, 64)
	if promoted, ok := w.Promoted[number]; ok && !t.inURL && !alphanumeric(t.after) && (slug != "" || bareLead().MatchString(lead)) {
		replacement = fmt.Sprintf("%s#%d", w.Elsewhere[number], promoted)
		w.note(fmt.Sprintf("changed %s%s to %s", slug, t.text, replacement))
		return replacement, slug
	}
	if !t.inURL {
		w.note("unlinked " + strings.TrimLeft(lead, `_\&`) + t.text)
	}
	return t.broken(1), ""
}

func (w *rewriter) ghReference(t hit) string {
	// "high-5" is no reference, but the letters before it may belong to an entity or a link.
	if t.midWord() {
		return t.text
	}
	w.note("unlinked " + t.text + t.after[:len(t.after)-len(strings.TrimLeft(t.after, "0123456789"))])
	return t.broken(len(t.text) - 1)
}

// tag turns HTML into text. A live tag could hide words, join two halves of a token, or swallow the footer.
func (w *rewriter) tag(t hit, in textKind) string {
	whole := "<" + t.after[:min(len(t.after), 2048)]
	opens := alphanumeric(t.after) && t.after[0] > '9' || t.after != "" && strings.IndexByte("/!?", t.after[0]) >= 0
	if in == plainText || !opens || lineBreak().MatchString(whole) || in == paragraph && autolink().MatchString(whole) {
		return t.text
	}
	w.note("turned HTML into visible text")
	return t.text + gap
}

// footnote allows only plain labels. GitHub's parser can cut any other short, and so turn #57 into #5.
func (w *rewriter) footnote(t hit, in textKind) string {
	if in == plainText || footnoteLabel().MatchString(t.after) {
		return t.text
	}
	w.note("disabled an irregular footnote")
	return t.broken(1)
}

// entity returns what replaces the whole token, or else only its ampersand.
func (w *rewriter) entity(t hit, in textKind) (replacement string, whole bool) {
	decoded := html.UnescapeString(t.text)
	switch {
	case in == plainText || t.text[1] != '#' && decoded == t.text:
		return "&", false
	case decoded == t.text || tokenPart().MatchString(decoded):
		w.note("disabled an HTML entity")
		return "&" + gap, false
	case t.text[1] == '#':
		// In hexadecimal it cannot be taken for a reference, even where it is not decoded.
		w.note("rewrote a decimal HTML entity in hexadecimal")
		r, _ := utf8.DecodeRuneInString(decoded)
		return fmt.Sprintf("&#x%x;", r), true
	}
	return t.text, true
}

// alphanumeric reports whether text starts with an ASCII letter or digit.
func alphanumeric(text string) bool {
	return text != "" && ('0' <= text[0] && text[0] <= '9' || 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z')
}

func endsIn(text, set string) bool {
	return text != "" && strings.IndexByte(set, text[len(text)-1]) >= 0
}

var (
	keyword   = pattern.Lazy(`(?i)\b` + issueref.Keyword + `\b`)
	issueLink = pattern.Lazy(`(?i)(issues|pull)\\?/[\d%]`)
	// After a keyword, a word or a number shows that it does not lead to a link.
	notALink = pattern.Lazy(`^:? +(#\d|[A-Za-z]+[,.]?(\s|$))`)
)

// closingKeyword breaks a keyword that may lead to an issue's URL, by whatever markup. The link itself stays.
func (w *rewriter) closingKeyword(t hit) string {
	if !w.linksIssue || alphanumeric(t.after) || notALink().MatchString(t.after) || t.midWord() {
		return t.text
	}
	w.note("stopped \"" + t.text + "\" from closing a linked issue")
	return t.broken(1)
}

// code breaks only closing phrases: a squash merge can make the body a commit message, where code is plain text.
func (w *rewriter) code(text string) string {
	return issueref.Closing().ReplaceAllStringFunc(text, func(phrase string) string {
		w.note("stopped \"" + phrase + "\" in code from closing an issue")
		// The reference can hold another keyword, as in "fix bug-fix#1".
		return keyword().ReplaceAllStringFunc(phrase, func(word string) string { return word[:1] + gap + word[1:] })
	})
}
