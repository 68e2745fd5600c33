package review

import (
	"testing"

	"forge/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(3000)
	m.Run()
}
