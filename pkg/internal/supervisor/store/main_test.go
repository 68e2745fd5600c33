package store

import (
	"testing"

	"forge/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(50)
	m.Run()
}
