package ports

import (
	"net"
	"os"
	"slices"
	"testing"
)

func TestAServicesPortsAreFoundAndALoopbackOneIsMeantOnlyByItsFirstProcess(t *testing.T) {
	listen := func(address string) uint16 {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		return listener.Addr().(*net.TCPAddr).AddrPort().Port()
	}
	public, private, self := listen(":0"), listen("127.0.0.1:0"), []int{os.Getpid()}
	if all, meant := Serving(self, 0); len(all) != 2 || !slices.Equal(meant, []uint16{public}) {
		t.Errorf("another process has %v, and means %v", all, meant)
	}
	if _, meant := Serving(self, self[0]); !slices.Contains(meant, private) {
		t.Errorf("the first process means %v", meant)
	}
	if all, _ := Serving(nil, 0); len(all) > 0 {
		t.Errorf("no process has %v", all)
	}
}
