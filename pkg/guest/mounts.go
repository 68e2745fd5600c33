//go:build linux

package guest

import (
	"io"
	"os"
)

// printMounts lets the supervisor read the table with no program of the image's, before an agent has run.
func printMounts(stdout io.Writer) error {
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err == nil {
		_, err = stdout.Write(table)
	}
	return err
}
