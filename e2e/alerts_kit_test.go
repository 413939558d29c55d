package e2e_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

var base64URL = base64.RawURLEncoding

type posted struct {
	path   string
	header http.Header
	body   []byte
}

// mute is the status of a receiver that takes an alert and never answers, so that its sender can die in between.
const mute = 0

// receiver is the far end of alerts.
type receiver struct {
	t       *testing.T
	url     string
	status  atomic.Int32 // to answer with, or mute
	refused atomic.Int32 // how many it did not take
	taken   chan posted
}

func newReceiver(t *testing.T, status int32) *receiver {
	r := &receiver{t: t, taken: make(chan posted, 100)}
	r.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		status := int(r.status.Load())
		if status/100 == 2 || status == mute {
			r.taken <- posted{req.URL.Path, req.Header, body}
		} else {
			r.refused.Add(1)
		}
		if status == mute {
			select {
			case <-req.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) next() posted {
	r.t.Helper()
	testkit.Eventually(r.t, "an alert", func() bool { return len(r.taken) > 0 })
	return <-r.taken
}

func (r *receiver) awaitRefused(n int32) {
	r.t.Helper()
	testkit.Eventually(r.t, "a try", func() bool { return r.refused.Load() >= n })
}

// pushService is a push service and the browser behind it.
type pushService struct {
	*receiver
	key    *ecdh.PrivateKey
	auth   []byte
	hubKey string
}

func subscribe(t *testing.T, c *api.Client, status int32, on ...api.AlertKind) *pushService {
	t.Helper()
	p := &pushService{newReceiver(t, status), testkit.Must(ecdh.P256().GenerateKey(rand.Reader)), []byte(rand.Text()[:16]), testkit.Must(c.Info(t.Context())).PushKey}
	testkit.Must(c.SubscribePush(t.Context(), p.subscription(on...)))
	return p
}

func (p *pushService) subscription(on ...api.AlertKind) api.NewPushSubscription {
	return api.NewPushSubscription{Endpoint: p.url + "/hush", On: on, Keys: api.PushKeys{
		P256DH: base64URL.EncodeToString(p.key.PublicKey().Bytes()), Auth: base64URL.EncodeToString(p.auth),
	}}
}

func (p *pushService) alert() (alert api.Alert) {
	p.t.Helper()
	message := p.next()
	testkit.Same(p.t, "the message", []any{message.header.Get("Content-Encoding"), message.header.Get("TTL"), len(message.body) <= 4096}, []any{"aes128gcm", "86400", true})
	p.checkVAPID(message.header.Get("Authorization"))
	testkit.Check(p.t, json.Unmarshal(p.decrypt(message.body), &alert))
	return alert
}

// checkVAPID follows RFC 8292.
func (p *pushService) checkVAPID(authorization string) {
	p.t.Helper()
	token, key, _ := strings.Cut(strings.TrimPrefix(authorization, "vapid t="), ", k=")
	parts := strings.Split(token, ".")
	public := testkit.Must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), testkit.Must(base64URL.DecodeString(p.hubKey))))
	digest, signature := sha256.Sum256([]byte(parts[0]+"."+parts[1])), testkit.Must(base64URL.DecodeString(parts[2]))
	signed := ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:]))
	var claims struct {
		Aud, Sub string
		Exp      int64
	}
	testkit.Check(p.t, json.Unmarshal(testkit.Must(base64URL.DecodeString(parts[1])), &claims))
	life := time.Until(time.Unix(claims.Exp, 0))
	testkit.Same(p.t, "VAPID", []any{key, signed, claims.Aud, strings.HasPrefix(claims.Sub, "https://"), life > 0 && life <= 24*time.Hour},
		[]any{p.hubKey, true, p.url, true, true})
}

// decrypt follows RFC 8291, section 3.4, for the one record of RFC 8188.
func (p *pushService) decrypt(body []byte) []byte {
	p.t.Helper()
	salt, size, sender, record := body[:16], binary.BigEndian.Uint32(body[16:]), body[21:21+body[20]], body[21+body[20]:]
	testkit.Same(p.t, "one record", len(record) <= int(size), true)
	shared := testkit.Must(p.key.ECDH(testkit.Must(ecdh.P256().NewPublicKey(sender))))
	material := testkit.Must(hkdf.Key(sha256.New, shared, p.auth, "WebPush: info\x00"+string(p.key.PublicKey().Bytes())+string(sender), 32))
	key := testkit.Must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: aes128gcm\x00", 16))
	nonce := testkit.Must(hkdf.Key(sha256.New, material, salt, "Content-Encoding: nonce\x00", 12))
	padded := testkit.Must(testkit.Must(cipher.NewGCM(testkit.Must(aes.NewCipher(key)))).Open(nil, nonce, record, nil))
	plain, last := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	testkit.Same(p.t, "the last record's delimiter", last, true)
	return plain
}
