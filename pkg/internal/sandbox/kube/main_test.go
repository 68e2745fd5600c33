package kube

import (
	"testing"

	"forge/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(500)
	m.Run()
}
