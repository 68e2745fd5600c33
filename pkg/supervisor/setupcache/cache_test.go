package setupcache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"forge/e2e/testenv"
)

func TestMain(m *testing.M) {
	testenv.Seed(20)
	m.Run()
}

func writing(content string, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return errors.Join(err, failure)
	}
}

func contentOf(c *Cache, key Key) string {
	var content strings.Builder
	if err := c.Read(key, func(result io.Reader) error {
		_, err := io.Copy(&content, result)
		return err
	}); err != nil {
		return err.Error()
	}
	return content.String()
}

func TestTheCacheKeepsWholeResultsAndEvictsTheLeastRecentlyUsed(t *testing.T) {
	const limit = 35_000
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(parent, "")
		c := Open(dir)
		var recent []Key
		stored := map[Key]string{}
		use := func(key Key) {
			recent = slices.Insert(slices.DeleteFunc(recent, func(k Key) bool { return k == key }), 0, key)
		}
		for step := range 25 {
			key := Key{Inputs: rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}).Draw(t, "inputs")}
			content := strings.Repeat(fmt.Sprint(step%10), 10_000)
			switch rapid.IntRange(0, 4).Draw(t, "action") {
			case 0:
				if had := slices.Contains(recent, key); c.Use(key) != had {
					t.Fatalf("that there is %v is not %t", key, had)
				} else if had {
					use(key)
				}
			case 1:
				if err := c.Put(key, Build{}, limit, writing(content, io.ErrUnexpectedEOF)); !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatalf("a part of a result gives %v", err)
				}
			case 2:
				if err := c.Put(key, Build{}, limit, writing(strings.Repeat(content, 4), nil)); !errors.Is(err, ErrTooLarge) {
					t.Fatalf("too large a result gives %v", err)
				}
			default:
				if err := c.Put(key, Build{}, limit, writing(content, nil)); err != nil {
					t.Fatal(err)
				}
				use(key)
				recent, stored[key] = recent[:min(len(recent), 3)], content
			}
			entries, _ := c.List()
			files, _ := os.ReadDir(dir)
			isWhole := func(entry Entry, key Key) bool { return entry.Key == key && contentOf(c, key) == stored[key] }
			if len(files) != len(recent) || !slices.EqualFunc(entries, recent, isWhole) {
				t.Fatalf("the cache has %v in %d files, want %v", entries, len(files), recent)
			}
		}
	})
}

func TestASetUpStartsOnlyFromAResultForTheUsersOwnCommit(t *testing.T) {
	c := Open(t.TempDir())
	wanted := Key{Slug: "app", Recipe: "node", Command: "npm ci", Inputs: "new", Source: "session a"}
	put := func(change func(*Key)) Key {
		key := Key{Slug: "app", Recipe: "node", Command: "npm ci", Inputs: "old"}
		change(&key)
		if err := c.Put(key, Build{}, 1<<20, writing("", nil)); err != nil {
			t.Fatal(err)
		}
		return key
	}
	putUnfit := func() {
		put(func(k *Key) { k.Slug = "other" })
		put(func(k *Key) { k.Recipe = "another node" })
		put(func(k *Key) { k.Command = "npm install" })
		put(func(k *Key) { k.Source = "session a" })
		put(func(k *Key) { k.Source = "uncommitted work" })
	}
	putUnfit()
	if previous, found := c.Previous(wanted); found {
		t.Errorf("it starts from %v", previous)
	}
	put(func(k *Key) { k.Inputs = "older" })
	latest := put(func(*Key) {})
	putUnfit()
	if previous, _ := c.Previous(wanted); previous != latest {
		t.Errorf("it starts from %v, want %v", previous, latest)
	}
}

func TestWhatIsHalfWrittenGoesAndWhatIsDamagedCanBePruned(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{".abc~123": "half", "abc": "no header"})
	c := Open(dir)
	entries, err := c.List()
	if err != nil || len(entries) != 1 || c.Remove(entries[0]) != nil {
		t.Fatalf("the cache has %v: %v", entries, err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*")); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestOneCallerAtATimeMakesAResult(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		c, key := Open(dir), Key{Inputs: "a"}
		var events []string
		lock := func(ctx context.Context, name string, key Key) func() {
			unlock, err := c.Lock(ctx, key, func() { events = append(events, name+" waits") })
			events = append(events, fmt.Sprint(name, " ", err))
			return unlock
		}
		unlock := lock(t.Context(), "first", key)
		lock(t.Context(), "other", Key{Inputs: "b"})
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		lock(cancelled, "cancelled", key)
		go lock(t.Context(), "second", key)
		synctest.Wait()
		events = append(events, "unlocked")
		unlock()
		synctest.Wait()
		const want = "first <nil>, other <nil>, cancelled waits, cancelled context canceled, second waits, unlocked, second <nil>"
		if got := strings.Join(events, ", "); got != want {
			t.Errorf("got %s", got)
		}
	})
}
