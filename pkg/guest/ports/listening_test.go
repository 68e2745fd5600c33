package ports

import (
	"slices"
	"testing"
)

const table = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1F40 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 11 1 0 100 0 0 10 0
   1: 00000000:1538 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 12 1 0 100 0 0 10 0
   2: 0100007F:C000 0100007F:1538 01 00000000:00000000 00:00000000 00000000  1000        0 13 1 0 100 0 0 10 0
   0: 00000000000000000000000001000000:1F40 00000000000000000000000000000000:0000 0A 0:0 0:0 0 1000 0 14 1
   1: 00000000000000000000000001000000:1435 00000000000000000000000000000000:0000 0A 0:0 0:0 0 1000 0 15 1
`

var held = map[string]bool{"socket:[11]": true, "socket:[13]": true, "socket:[14]": true, "socket:[15]": true}

func TestOnlyListenersThatAreHeldCount(t *testing.T) {
	if got := listenersIn(table, held); !slices.Equal(got, []uint16{5173, 8000}) {
		t.Errorf("found %v", got)
	}
}

func FuzzListenersIn(f *testing.F) {
	f.Add(table)
	f.Fuzz(func(t *testing.T, table string) {
		if got := listenersIn(table, held); !slices.IsSorted(got) || listenersIn(table, nil) != nil {
			t.Errorf("found %v", got)
		}
	})
}
