//go:build linux

package sidecar

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/wire"
	"forge/pkg/text/problem"
)

const usage = `usage: forge-guest services                    say how each is doing
       forge-guest services logs NAME          print the end of its output
       forge-guest services reset [NAME...]    start again with no data, and with the checkout's present files
       forge-guest services exec NAME COMMAND  run a command in its container, such as psql`

// Record is the file in which a sandbox keeps its services, for the agent's commands.
type Record string

// Write replaces the record.
func (r Record) Write(services guestapi.Services) error {
	encoded, err := json.Marshal(services)
	return errors.Join(err, os.WriteFile(string(r), encoded, 0o600))
}

// Read returns no services if there is no record.
func (r Record) Read() (services guestapi.Services, err error) {
	encoded, err := os.ReadFile(string(r))
	if errors.Is(err, fs.ErrNotExist) {
		return services, nil
	}
	if err == nil {
		err = json.Unmarshal(encoded, &services)
	}
	return services, err
}

// Command is the agent's `forge-guest services`. It returns the exit code.
func (r Record) Command(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	code, err := r.run(ctx, args, stdin, stdout, stderr)
	if err != nil {
		failure := problem.From(err)
		_, _ = fmt.Fprintln(stderr, strings.TrimSpace(failure.Cause+"\n"+failure.Remedy))
		return 1
	}
	return code
}

func (r Record) run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	services, err := r.Read()
	if err != nil {
		return 0, err
	}
	if len(services.List) == 0 {
		return 0, problem.New("this sandbox has no services", "The user gives it some with --service.")
	}
	switch {
	case len(args) == 0:
		for _, service := range services.List {
			_, _ = fmt.Fprintln(stdout, service.Name, statusOf(ctx, service.Name).Text)
		}
		return 0, nil
	case args[0] == "reset":
		return 0, reset(ctx, services, args[1:], stdout)
	case args[0] == "logs" && len(args) == 2:
		return 0, logs(ctx, services, args[1], stdout)
	case args[0] == "exec" && len(args) > 2:
		if err := checkNames(services, args[1]); err != nil {
			return 0, err
		}
		return call(ctx, args[1], execOp, args[2:], wire.Exchange{
			Feed: func(_ context.Context, conn *wire.Conn) error { return conn.SendStream(stdin) },
			OnFrame: func(_ context.Context, _ *wire.Conn, frame wire.Frame) error {
				to := stdout
				if frame.Kind == wire.Stderr {
					to = stderr
				}
				_, err := to.Write(frame.Payload)
				return err
			},
		})
	}
	return 0, errors.New(usage)
}

func checkNames(services guestapi.Services, names ...string) error {
	var known []string
	for _, service := range services.List {
		known = append(known, service.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return problem.New("there is no service called "+name, "This sandbox has "+strings.Join(known, ", ")+".")
		}
	}
	return nil
}

func logs(ctx context.Context, services guestapi.Services, name string, stdout io.Writer) error {
	if err := checkNames(services, name); err != nil {
		return err
	}
	printed, err := call(ctx, name, logsOp, wire.None{}, wire.Exchange{})
	if err == nil {
		_, err = stdout.Write(printed)
	}
	return err
}

func reset(ctx context.Context, services guestapi.Services, names []string, stdout io.Writer) error {
	if err := checkNames(services, names...); err != nil {
		return err
	}
	if len(names) > 0 {
		services.List = withDependents(services.List, names)
	}
	// A service that still ran would write to the new data of one that it waits for.
	for _, service := range slices.Backward(services.List) {
		_, _ = call(ctx, service.Name, stopOp, wire.None{}, wire.Exchange{}) // Starting it fails in the same way.
	}
	if err := Start(ctx, services); err != nil {
		return err
	}
	for _, service := range services.List {
		_, _ = fmt.Fprintln(stdout, service.Name, "is reset")
	}
	return nil
}
