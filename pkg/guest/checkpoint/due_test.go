package checkpoint

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

func TestALargerFileWaitsLongerForItsNextCopy(t *testing.T) {
	const size = 32 << 20
	info, err := fstest.MapFS{"data": {Data: make([]byte, size)}}.Stat("data")
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		file := largeFile{info: info, last: memo{At: time.Now()}}
		time.Sleep(127 * time.Second)
		if (saver{}).due(file) {
			t.Error("32 MiB are due after 127 s")
		}
		time.Sleep(time.Second)
		if !(saver{}).due(file) {
			t.Error("32 MiB are not due after 128 s")
		}
	})
}
