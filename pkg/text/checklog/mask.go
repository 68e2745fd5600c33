package checklog

import (
	"bytes"
	"slices"
	"strings"
)

// Masked is a Buffer that hides secrets before anything is cut or cleaned.
type Masked struct {
	// masks has the longest value first.
	masks []mask
	log   Buffer
	// pending may begin a value that the next data ends. Its first hidden bytes belong to one that is masked already.
	pending []byte
	hidden  int
	size    int64
}

type mask struct{ value, label []byte }

// NewMasked hides the values of some variables, which are given as KEY=VALUE.
func NewMasked(variables []string) *Masked {
	var m Masked
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		label, unix := "[masked "+name+"]", strings.ReplaceAll(value, "\r\n", "\n")
		// Programs change line ends. A label stands for itself, so that a second pass leaves it whole.
		for _, form := range slices.Compact([]string{value, unix, strings.ReplaceAll(unix, "\n", "\r\n"), label}) {
			m.masks = append(m.masks, mask{[]byte(form), []byte(label)})
		}
	}
	slices.SortStableFunc(m.masks, func(a, b mask) int { return len(b.value) - len(a.value) })
	return &m
}

// Add appends to the stream.
func (m *Masked) Add(data []byte) {
	m.size += int64(len(data))
	if len(m.masks) == 0 {
		m.log.Add(data)
		return
	}
	m.pending = append(m.pending, data...)
	m.log.Add(m.take(max(0, len(m.pending)-len(m.masks[0].value))))
}

// Size is the length of the whole stream.
func (m *Masked) Size() int64 { return m.size }

// End ends the stream, and returns what is kept, as inert text.
func (m *Masked) End() string {
	m.log.Add(m.take(len(m.pending)))
	// Taking colours out can join the parts of a value.
	m.pending = []byte(m.log.String())
	return Shorten(string(m.take(len(m.pending))), Kept+200)
}

// take masks and returns the first count bytes that are pending. Values may overlap.
func (m *Masked) take(count int) (shown []byte) {
	for at := range count {
		rest := m.pending[at:]
		for _, mask := range m.masks {
			if len(mask.value) > m.hidden && mask.value[0] == rest[0] && bytes.HasPrefix(rest, mask.value) {
				shown, m.hidden = append(shown, mask.label...), len(mask.value)
			}
		}
		if m.hidden > 0 {
			m.hidden--
		} else {
			shown = append(shown, rest[0])
		}
	}
	m.pending = m.pending[count:]
	return shown
}
