package control

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
	"strings"

	"forge/pkg/api"
)

// shape is a digest of the fields of what the two machines exchange most. It tells apart builds that carry no version.
func shape() string {
	return shapeOf(api.Request[api.Order]{}, api.CheckRequest{}, api.SendRequest{}, api.ResumeRequest{},
		api.SessionState{}, api.Outcome{}, Machine{}, api.ItemDetails{}, api.VerdictRequest{},
		api.AllowRequest{}, api.PruneRequest{}, api.SessionWork{})
}

func shapeOf(values ...any) string {
	hash, seen := sha256.New(), map[reflect.Type]bool{}
	for _, value := range values {
		describe(hash, reflect.TypeOf(value), seen)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:4])
}

func describe(w io.Writer, t reflect.Type, seen map[reflect.Type]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		describe(w, t.Elem(), seen)
	case reflect.Struct:
		// The standard library's types vary with the Go that built forge.
		if seen[t] || !strings.HasPrefix(t.PkgPath(), "forge/") {
			return
		}
		seen[t] = true
		for field := range t.Fields() {
			_, _ = fmt.Fprintln(w, field.Name, field.Type.Kind(), field.Tag)
			describe(w, field.Type, seen)
		}
	}
}
