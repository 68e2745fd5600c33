package backup

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/config/privatefile"
	"forge/pkg/sandbox"
)

var errEmpty = errors.New("the forge has no database yet")

// Volume is the forge's volume, as commands in its container reach it. Gitea takes no part, so no hook runs.
type Volume struct {
	// Data is Gitea's folder of data, and Repositories holds SLUG.git for each repository.
	Data, Repositories string
	// Running reports whether commands can be run. The backup never starts the forge.
	Running func(ctx context.Context) bool
	// Pipe runs a command as docker.Engine.Pipe does.
	Pipe func(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error
}

// script runs a shell script, which finds the two folders in $data and $repositories.
func (v Volume) script(ctx context.Context, stdin io.Reader, stdout io.Writer, script string, args ...string) error {
	shell := []string{"sh", "-euc", "data=$1 repositories=$2; shift 2\n" + script, "sh", v.Data, v.Repositories}
	return v.Pipe(ctx, stdin, stdout, append(shell, args...)...)
}

// withDatabase is script, but returns errEmpty for a volume that is new, or waits to be restored.
func (v Volume) withDatabase(ctx context.Context, stdout io.Writer, script string, args ...string) error {
	err := v.script(ctx, nil, stdout, `[ -e "$data/gitea.db" ] || exit 3; `+script, args...)
	if exited(err, 3) {
		return errEmpty
	}
	return err
}

// id returns the forge's id, which becomes fresh if it has none.
func (v Volume) id(ctx context.Context, fresh string) (string, error) {
	var id strings.Builder
	err := v.withDatabase(ctx, &id, `[ -s "$data/forge-id" ] || echo "$1" > "$data/forge-id"
		cat "$data/forge-id"`, fresh)
	return strings.TrimSpace(id.String()), err
}

const listRepositories = `for found in "$repositories"/*.git; do [ ! -d "$found" ] || basename "$found" .git; done`

func (v Volume) slugs(ctx context.Context) ([]string, error) {
	var listed strings.Builder
	err := v.script(ctx, nil, &listed, listRepositories)
	return strings.Fields(listed.String()), err
}

// packDatabaseScript copies the database while Gitea writes to it. SQLite appends to its log, and changes the
// database only by pages that the log holds. So the database, and then the log, are together what a power cut
// would leave, unless the log was started afresh in between. That changes its header.
const packDatabaseScript = `cd "$data"; copy=$(mktemp -d); trap 'rm -rf "$copy"' EXIT
` + listRepositories + ` > "$copy/forge-repositories"
header() { head -c 32 gitea.db-wal 2>/dev/null | md5sum; }
for try in 1 2 3 4 5; do
	before=$(header)
	rm -f "$copy/gitea.db-wal"
	cp gitea.db forge-id "$copy"
	[ ! -e gitea.db-wal ] || cp gitea.db-wal "$copy"
	[ "$(header)" = "$before" ] || continue
	for folder in attachments avatars; do [ ! -d $folder ] || ln -s "$data/$folder" "$copy"; done
	tar -chf - -C "$copy" .
	exit
done
echo "the database is too busy to copy" >&2; exit 1`

func (v Volume) packDatabase(ctx context.Context, file string) error {
	return write(file, func(w io.Writer) error {
		// The level is a valid one.
		compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		return errors.Join(v.withDatabase(ctx, compressed, packDatabaseScript), compressed.Close())
	})
}

// unpackDatabaseScript moves the database into place last, so that one which is there is whole.
const unpackDatabaseScript = `[ ! -e "$data/gitea.db" ] || exit 0
rm -rf "$data".part*; mkdir -p "$data" "$repositories"; part=$(mktemp -d "$data.partXXXXXX")
head -c "$1" | gzip -dc > "$part/all.tar"
tar -xf "$part/all.tar" -C "$part"
for slug in $(cat "$part/forge-repositories"); do
	git init --quiet --bare --template= "$repositories/$slug.git"
done
for name in attachments avatars forge-id gitea.db-wal; do
	rm -rf "${data:?}/$name"
	[ ! -e "$part/$name" ] || mv "$part/$name" "$data"
done
sync; mv "$part/gitea.db" "$data"; rm -rf "$part"`

func (v Volume) unpackDatabase(ctx context.Context, file string) error {
	return feed(file, func(content io.Reader, size string) error {
		return v.script(ctx, content, io.Discard, unpackDatabaseScript, size)
	})
}

// write replaces a file with all that produce writes, or leaves it as it was.
func write(file string, produce func(io.Writer) error) error {
	content, w := io.Pipe()
	defer func() { _ = content.Close() }()
	go func() { w.CloseWithError(produce(w)) }()
	return privatefile.Write(file, content)
}

// feed gives use a file's content and its size.
func feed(file string, use func(content io.Reader, size string) error) error {
	content, err := os.Open(file) // #nosec G304 -- the install's own state
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	info, err := content.Stat()
	if err != nil {
		return err
	}
	return use(content, strconv.FormatInt(info.Size(), 10))
}

func exited(err error, code int) bool {
	failure, ran := errors.AsType[*sandbox.ExitError](err)
	return ran && failure.Code == code
}

// repository is one of the forge's.
type repository struct {
	volume Volume
	slug   string
}

// inRepository starts a script. Gitea's settings for git do not apply to it.
const inRepository = `cd "$1"; shift
export GIT_DIR=. GIT_NO_REPLACE_OBJECTS=1 GIT_CONFIG_COUNT=2
export GIT_CONFIG_KEY_0=core.fsync GIT_CONFIG_VALUE_0=committed
export GIT_CONFIG_KEY_1=core.logAllRefUpdates GIT_CONFIG_VALUE_1=true
`

func (r repository) script(ctx context.Context, stdin io.Reader, stdout io.Writer, script string, args ...string) error {
	folder := path.Join(r.volume.Repositories, r.slug+".git")
	return r.volume.script(ctx, stdin, stdout, inRepository+script, append([]string{folder}, args...)...)
}

// stream runs a pipeline on lines of input, which may be too many for a command line.
func (r repository) stream(ctx context.Context, lines []string, stdout io.Writer, pipeline string) error {
	input := strings.Join(slices.Concat(lines, []string{""}), "\n")
	return r.script(ctx, strings.NewReader(input), stdout, `head -c "$1" | `+pipeline, strconv.Itoa(len(input)))
}

func (r repository) lines(ctx context.Context, lines []string, pipeline string) ([]string, error) {
	var printed strings.Builder
	err := r.stream(ctx, lines, &printed, pipeline)
	return strings.FieldsFunc(printed.String(), func(c rune) bool { return c == '\n' }), err
}

// refs returns the id of each ref by its name, and the branch that HEAD names.
func (r repository) refs(ctx context.Context) (refs map[string]string, head string, err error) {
	lines, err := r.lines(ctx, nil, `git for-each-ref --format='%(objectname) %(refname) %(HEAD)'`)
	refs = map[string]string{}
	for _, line := range lines {
		id, rest, _ := strings.Cut(line, " ")
		name, mark, _ := strings.Cut(rest, " ")
		refs[name] = id
		if mark == "*" {
			head = name
		}
	}
	return refs, head, err
}

// not turns commits into revisions that leave them out.
func not(commits []string) []string {
	revisions := make([]string, len(commits))
	for i, commit := range commits {
		revisions[i] = "^" + commit
	}
	return revisions
}
