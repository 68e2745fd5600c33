package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"forge/pkg/model"
)

func (u User) golang() (model.Registry, error) {
	file, err := readText(cmp.Or(u.getenv("GOENV"), filepath.Join(u.ConfigDir, "go", "env")))
	if err != nil {
		return model.Registry{}, err
	}
	written := User{Environ: strings.Split(file, "\n")}
	setting := func(name string) string { return cmp.Or(u.getenv(name), written.getenv(name)) }
	source := model.Registry{NoProxy: cmp.Or(setting("GONOPROXY"), setting("GOPRIVATE")), NoSumDB: cmp.Or(setting("GONOSUMDB"), setting("GOPRIVATE"))}
	source.Stock = "go " + strings.Replace(u.StockGo, "\n", "\nsumdb ", 1)
	if setting("GOSUMDB") == "off" {
		source.NoSumDB = "*"
	}
	for _, proxy := range strings.FieldsFunc(setting("GOPROXY"), func(r rune) bool { return r == ',' || r == '|' || r == ' ' }) {
		if proxy == "off" || proxy == "direct" {
			break
		}
		if !strings.Contains(proxy, "://") {
			proxy = "https://" + proxy
		}
		if strings.HasPrefix(proxy, "file:") {
			continue
		}
		if err := addMirror(&source, proxy, ""); err != nil {
			return source, fmt.Errorf("GOPROXY: %w", err)
		}
	}
	if len(source.Mirrors) == 0 && setting("GOPROXY") != "" {
		source.Closed = "the user's GOPROXY names no proxy to fetch from"
	}
	return u.withNetrc(source)
}
