package vault

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func (m *machine) box() *Box { return NewBox(m.process().keys) }

func (m *machine) seal(name, text string) []byte {
	sealed, err := m.box().Seal(m.t.Context(), name, []byte(text))
	if err != nil || strings.Contains(string(sealed), text) {
		m.t.Errorf("sealing gave %q, %v", sealed, err)
	}
	return sealed
}

// opens checks that a value, or its error, holds want.
func (m *machine) opens(b *Box, name string, sealed []byte, want string) {
	m.t.Helper()
	got, err := b.Open(m.t.Context(), name, sealed)
	if err != nil {
		got = []byte(err.Error())
	}
	if !strings.Contains(string(got), want) {
		m.t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyOpeningAsksTheKeyring(t *testing.T) {
	m := newMachine(t, true)
	sealed := make([][]byte, 8)
	var first sync.WaitGroup
	for i := range sealed {
		first.Go(func() { sealed[i] = m.seal("a", "a request") })
	}
	first.Wait()
	m.seal("b", "a later request")
	if n := m.asked.Swap(0); n != 1 {
		t.Errorf("making the key and sealing asked the keyring %d times", n)
	}
	b := m.box()
	for _, value := range sealed {
		m.opens(b, "a", value, "a request")
	}
	m.opens(b, "b", sealed[0], ErrDamaged.Error())
	if n := m.asked.Load(); n != 1 {
		t.Errorf("opening asked the keyring %d times", n)
	}

	m.present = false // as under cron
	unattended := m.seal("c", "sent at night")
	m.opens(m.box(), "c", unattended, "this session has no keyring")
	m.present = true
	m.opens(m.box(), "c", unattended, "sent at night")
}

func TestALostBoxKeyIsReplacedAsTheErrorSays(t *testing.T) {
	m := newMachine(t, false)
	old := m.seal("a", "a request")
	if err := os.Remove(m.folder.path(boxKeyFile)); err != nil {
		t.Fatal(err)
	}
	m.opens(m.box(), "a", old, "delete "+m.folder.path(boxHeaderName))
	if err := os.Remove(m.folder.path(boxHeaderName)); err != nil {
		t.Fatal(err)
	}
	m.opens(m.box(), "b", m.seal("b", "a new request"), "a new request")
	m.opens(m.box(), "a", old, "a key that this process does not have")
}

func TestABoxLeavesTheVaultItsOwnKey(t *testing.T) {
	m := newMachine(t, false)
	sealed := m.seal("a", "a request")
	m.present = true
	m.put("shop", "a credential")
	m.keyIsIn(InKeyring)
	m.opens(m.box(), "a", sealed, "a request")
}

// These are stored values, and are never changed.
func TestEachFormatOfABoxOpens(t *testing.T) {
	m := newMachine(t, false)
	t.Setenv(keyVariable, strings.Repeat("k", 32))
	for format, text := range map[byte]string{
		ownExchange:    "AQaAl76R5iHS9xdLg4CQq+IQuwjvwcclhOLhYmtAuvVEkYBOL9XktQ0/FPZJvCJ5pBs6dC96Bnu+FQ20mPfInjoU",
		sharedExchange: "AgaAl76R5iHSKlGNXXKT+CzQVFZUNjlcB2iJ8y3HhAGeGoUKLEeRWS1Q/JmdMKTZsrEPtWI7b8ba2fbD6a2Mr0KY5tkMM+YmIC0ZmzMg",
	} {
		sealed, err := base64.StdEncoding.DecodeString(text)
		if err != nil || sealed[0] != format {
			t.Fatal(format, err)
		}
		m.opens(m.box(), "a", sealed, "a request")
		m.opens(m.box(), "b", sealed, ErrDamaged.Error())
		m.opens(m.box(), "a", append([]byte{sharedExchange + 1}, sealed[1:]...), "a newer errand")
		for i := range sealed {
			changed := slices.Clone(sealed)
			changed[i] ^= 3
			for _, damaged := range [][]byte{changed, sealed[:i]} {
				if plain, err := m.box().Open(t.Context(), "a", damaged); err == nil {
					t.Errorf("format %d, damaged at %d, gave %q", format, i, plain)
				}
			}
		}
	}
}

func TestAnExchangeIsSharedForAMinuteAndOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, false)
		b := m.box()
		seal := func() (exchange, ciphertext string) {
			sealed, err := b.Seal(t.Context(), "a", []byte("a request"))
			if err != nil {
				t.Fatal(err)
			}
			m.opens(m.box(), "a", sealed, "a request")
			const head = 1 + keyIDLength + encapsulatedLength
			return string(sealed[:head]), string(sealed[head:])
		}
		first, once := seal()
		time.Sleep(59 * time.Second)
		if second, twice := seal(); second != first || twice == once {
			t.Errorf("the same exchange: %t; the same ciphertext: %t", second == first, twice == once)
		}
		time.Sleep(2 * time.Second)
		later, _ := seal()
		t.Setenv(keyVariable, strings.Repeat("k", 32))
		if other, _ := seal(); later == first || other == later {
			t.Errorf("kept after a minute: %t; for another key: %t", later == first, other == later)
		}
	})
}
