package lfsobjects

import (
	"fmt"
	"strings"
	"testing"

	"forge/pkg/git/lfs"
)

func TestTooMuchContentIsRefusedBeforeAnyIsUnpacked(t *testing.T) {
	var files []lfs.File
	carriers := map[string][]string{}
	for i := range 21 {
		file := lfs.File{Pointer: lfs.Pointer{OID: fmt.Sprint(i), Size: 1 << 30}}
		files, carriers[file.OID] = append(files, file), []string{"carrier"}
	}
	if err := checkSize(files[:20], carriers); err != nil {
		t.Error(err)
	}
	if err := checkSize(files, carriers); err == nil || !strings.Contains(err.Error(), "21GiB") {
		t.Errorf("21 GiB give %v", err)
	}
}
