// Package layout holds only tests, which keep the module's imports pointing one way.
package layout
