package review

import (
	"testing"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(3000)
	m.Run()
}
