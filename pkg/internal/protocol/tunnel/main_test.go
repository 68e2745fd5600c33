package tunnel

import (
	"testing"

	"forge/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}
