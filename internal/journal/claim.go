package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/errand/errand/internal/request/alike"
	"github.com/errand/errand/internal/store"
)

// Claim is a write, or a run, that a caller wants to make.
type Claim struct {
	// ID is the record's id, should it be a new one.
	ID string
	// Two calls are the same when these five agree. Digest is of the arguments.
	Project, Tenant, BaseURL, Tool, Digest string
	// Wire is a digest of the request as it is sent. Two calls are also the same when it agrees.
	Wire string
	// Meaning is a digest of the tool's identity fields, if it has such. Two calls are the same when that agrees too.
	Meaning  string
	ByPreset ByPreset
	// Likeness is what later calls know it by, if it can have look-alikes. LookBack is
	// how far back it is checked for look-alikes of its own, or 0.
	Likeness alike.Print
	LookBack time.Duration

	Origin
	// FormerDigest is the Digest that the first release gave the same arguments, if that is another.
	FormerDigest string

	Method, URL string
	Account     string
	// Integration is empty for a read, which is recorded only for its key.
	Integration string
	// Guarded means that sending it twice could have twice the effect. Other calls are recorded and never held.
	Guarded bool

	// Key is the caller's own, or a step's name. Calls with different keys are never merged.
	Key string
	// Step is set on a step of a run, which is never merged with anybody else's call.
	Step bool
	// Batch is set on a batch's lines, which are separate calls however alike.
	Batch string
	// Names stand for this call until TTL: a later call that has one gets this
	// one's result. The first is tried first.
	Names []Name
	// ProviderKey is sent at KeyPlace, unless an earlier call's is reused.
	ProviderKey, KeyPlace string

	// Again asks for a new call although the same one is unknown or undelivered.
	Again bool
	// DistinctFrom are the ids of earlier calls that the caller does not mean.
	DistinctFrom []string

	TTL time.Duration
	// KeyTrusted is how long the provider is relied on to recognise its key.
	KeyTrusted time.Duration
	// Dedupe is how long a success stands for same calls. Guessed means that nobody
	// chose it, so it gives a replay only where that cannot mislead.
	Dedupe  time.Duration
	Guessed bool
	// Hold ends the refusal that follows an unknown; nil is never.
	Hold *time.Duration

	// Admit, if set, runs in the transaction that makes this a new call, and can refuse it.
	Admit func(*store.Tx) error
	// AdmitKeys are those that Admit needs, and PrefetchAdmit, if set, makes the queries that it will.
	AdmitKeys     store.Keys
	PrefetchAdmit func(*store.Tx)
	// OnWait, if set, is told once of each running call that this one waits for.
	OnWait func(id string)

	// awaited is the running record that the claim last waited for. arrival is
	// the place in the order of writes at which it began to wait.
	awaited string
	arrival int64
}

// Name is a caller's name for a call.
type Name struct {
	Kind, Value string
	// Lasts keeps the name, though not the result, for longer than the claim's TTL.
	Lasts time.Duration
	// Mendable lets the name of a call that failed go to another request.
	Mendable bool
}

// The kinds of name. They appear in messages, and are hashed into what is stored.
const (
	KeyName  = "key"
	StepName = "step"
	LineName = "batch line"
	// RequestName comes again only after a broken connection.
	RequestName = "request id"
	// DerivedKeyName leads to a call only to find the provider's key that it was sent with.
	DerivedKeyName = "derived key"
	// refusedName marks a request id that was given a Stale refusal.
	refusedName = "refused request id"
)

// Hash joins texts into one that is equal only for equal parts.
func Hash(parts ...string) string {
	text := make([]byte, 0, 512)
	for _, p := range parts {
		text = append(strconv.AppendInt(text, int64(len(p)), 10), ':')
		text = append(text, p...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:20])
}

// Identity is what a request is known by. Records of format 8 have only Same, and a run has no Wire.
type Identity struct {
	Same    string `json:"same"`
	Wire    string `json:"wire,omitempty"`
	Meaning string `json:"meaning,omitempty"`
}

// Is reports whether two calls are the same.
func (i Identity) Is(other Identity) bool {
	return i.IsWordForWord(other) || i.Meaning != "" && i.Meaning == other.Meaning
}

// IsWordForWord reports whether two calls are one request.
func (i Identity) IsWordForWord(other Identity) bool {
	return i.Same == other.Same || i.Wire != "" && i.Wire == other.Wire
}

// Identity returns what the claim's request is known by.
func (c *Claim) Identity() Identity {
	i := Identity{Same: Hash(c.Project, c.Tenant, c.BaseURL, c.Tool, c.Digest)}
	if c.Wire != "" {
		i.Wire = Hash(c.Project, c.Tenant, c.Wire)
	}
	if c.Meaning != "" {
		i.Meaning = Hash(c.Project, c.Tenant, c.BaseURL, c.Tool, c.Meaning)
	}
	return i
}

// notifyWait tells the caller of a wait for the same call. One for a look-alike's delivery is too short to speak of.
func (c *Claim) notifyWait(id string) {
	if c.OnWait != nil && id == c.awaited {
		c.OnWait(id)
	}
}

func (c *Claim) scoped(n Name) string { return Hash(c.Project, c.Tenant, n.Kind, n.Value) }
