package link

import (
	"reflect"

	wire "github.com/reins/reins/wire/link"
)

// Service makes a [Request] of one of protocol 9's own, whose answer is an A. Every host takes those, in that protocol's frames.
func Service[A wire.Payload](payload wire.Payload) Request[A] { return service[A]{payload} }

// Framed is a [Request] that travels as a frame of its own, and not in a [Call].
type Framed interface{ Payload() wire.Payload }

type service[A any] struct{ payload wire.Payload }

func (s service[A]) LinkMethod() Method[A] { return Method[A]{Name: s.payload.Kind()} }
func (s service[A]) Payload() wire.Payload { return s.payload }

// RequestID returns the member that ties one of protocol 9's requests to a host and its answer together, or nil.
func RequestID(p wire.Payload) *string {
	for _, name := range []string{"RequestID", "DeliveryID"} {
		if field := reflect.ValueOf(p).Elem().FieldByName(name); field.IsValid() {
			id, _ := reflect.TypeAssert[*string](field.Addr())
			return id
		}
	}
	return nil
}
