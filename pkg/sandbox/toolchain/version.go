package toolchain

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/text/pattern"
)

// version is a release's number, or the beginning of one, which stands for the last release that begins so.
type version []int

var versionParts = pattern.Lazy(`^\d{1,8}(?:\.\d{1,8}){0,3}`)

// parseVersion reads the number that text begins with.
func parseVersion(text string) (v version) {
	for part := range strings.FieldsFuncSeq(versionParts().FindString(text), func(r rune) bool { return r == '.' }) {
		number, _ := strconv.Atoi(part)
		v = append(v, number)
	}
	return v
}

func (v version) String() string {
	parts := make([]string, len(v))
	for i, number := range v {
		parts[i] = strconv.Itoa(number)
	}
	return strings.Join(parts, ".")
}

func (v version) first(parts int) version { return v[:min(parts, len(v))] }

// compare looks only at as many parts as bound has, so 22.11.0 is equal to 22.
func (v version) compare(bound version) int {
	last := slices.Concat(v, version{math.MaxInt, math.MaxInt, math.MaxInt, math.MaxInt})
	return slices.Compare(last[:len(bound)], bound)
}

// comparison is one such as >=3.10.
type comparison struct {
	operator string
	bound    version
}

func (c comparison) allows(v version) bool {
	order := v.compare(c.bound)
	switch c.operator {
	case ">=":
		return order >= 0
	case ">":
		return order > 0
	case "<=":
		return order <= 0
	case "<":
		return order < 0
	case "!=":
		return order != 0
	case "^":
		nonzero := slices.IndexFunc(c.bound, func(part int) bool { return part != 0 })
		return order >= 0 && v.compare(c.bound.first(nonzero+1)) == 0
	case "~":
		return order >= 0 && v.compare(c.bound.first(2)) == 0
	case "~=", "~>":
		return order >= 0 && v.compare(c.bound.first(max(1, len(c.bound)-1))) == 0
	}
	return order == 0
}

// versionRange allows a version if all the comparisons of one of its alternatives do.
type versionRange [][]comparison

var (
	comparisonForm = pattern.Lazy(`([<>=!~^]*)\s*v?(\d[\d.]*)([*xX]?)[\w.*+-]*`)
	hyphenForm     = pattern.Lazy(`(\S+)\s+-\s+(\S+)`)
)

// parseRange reads the notations of npm, Python, Poetry and RubyGems.
// To npm, 3.12 is all of 3.12.x. To Python it is 3.12.0, which zeroFilled asks for.
func parseRange(text string, zeroFilled bool) (r versionRange) {
	for alternative := range strings.SplitSeq(strings.ReplaceAll(text, "||", "|"), "|") {
		var all []comparison
		alternative = hyphenForm().ReplaceAllString(alternative, ">=$1 <=$2")
		for _, match := range comparisonForm().FindAllStringSubmatch(alternative, -1) {
			c := comparison{match[1], parseVersion(match[2])}
			if zeroFilled && match[3] == "" && !strings.ContainsAny(c.operator, "~^") {
				c.bound = append(c.bound, 0, 0).first(3)
			}
			all = append(all, c)
		}
		r = append(r, all)
	}
	return r
}

func (r versionRange) allows(v version) bool {
	return slices.ContainsFunc(r, func(all []comparison) bool {
		return !slices.ContainsFunc(all, func(c comparison) bool { return !c.allows(v) })
	})
}
