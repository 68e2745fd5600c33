package session

import (
	"testing"

	"forge/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(200)
	m.Run()
}
