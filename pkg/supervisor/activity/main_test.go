package activity

import (
	"testing"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(200)
	m.Run()
}
