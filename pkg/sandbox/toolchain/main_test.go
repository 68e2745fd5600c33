package toolchain

import (
	"testing"

	_ "pgregory.net/rapid" // Seed sets its flags.

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(300)
	m.Run()
}
