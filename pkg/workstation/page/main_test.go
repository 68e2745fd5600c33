package page

import (
	"testing"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(500)
	m.Run()
}
