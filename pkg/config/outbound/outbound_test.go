package outbound

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

func TestCertificatesLeaveTheirKeysBehind(t *testing.T) {
	block := func(kind, content string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
	}
	first, second := block("CERTIFICATE", "first"), block("CERTIFICATE", "second")
	for name, contents := range map[string][]string{
		"two files":               {strings.TrimSpace(first), second},
		"with a key and comments": {"# Ours\n" + first + block("PRIVATE KEY", "key") + "subject=CN\n" + second},
		"saved on Windows":        {"\ufeff" + strings.ReplaceAll(first+second, "\n", "\r\n")},
	} {
		var paths []string
		for _, content := range contents {
			paths = append(paths, filepath.Join(t.TempDir(), "ca.pem"))
			if err := os.WriteFile(paths[len(paths)-1], []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := Authorities(model.Network{CAFiles: paths}); strings.Join(got, "") != first+second || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAMissingCertificateFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.pem")
	if _, err := Authorities(model.Network{CAFiles: []string{path}}); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(problem.From(err).Remedy, "SSL_CERT_FILE") {
		t.Errorf("got %v", err)
	}
}
