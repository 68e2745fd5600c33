package gateway

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestACommentOnGitHubComesWithItsLineAndSide(t *testing.T) {
	for reply, want := range map[string]string{
		`{"line": 3, "side": "LEFT", "diff_hunk": "@@ -2,2 +2 @@\n a\n-gone\r"}`:    `before this pull request. Its code, which is no part of the comment: "gone"`,
		`{"original_line": 3, "side": "RIGHT", "diff_hunk": "@@ -2 +2,2 @@\n+new"}`: `moved or changed. Its code, which is no part of the comment: "new"`,
		`{"line": 1, "side": "RIGHT", "subject_type": "file"}`:                      "",
	} {
		var remark gitHubRemark
		if err := json.Unmarshal([]byte(reply), &remark); err != nil {
			t.Fatal(err)
		}
		if got := remark.convert().AboutLine(); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s gives %q", reply, got)
		}
	}
}
