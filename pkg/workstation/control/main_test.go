package control

import (
	"testing"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(100)
	m.Run()
}
