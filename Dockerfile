# An image for a hub. Hosts run where the code and the agents are.
FROM golang:1.26.8 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/reins/reins/internal/base/build.version=$VERSION" -o /reins ./cmd/reins

FROM alpine:3.22
RUN apk add --no-cache ca-certificates tzdata && adduser -D -u 10001 -h /var/lib/reins reins
COPY --from=build /reins /usr/local/bin/reins
USER 10001
ENV REINS_HOME=/var/lib/reins REINS_LISTEN=0.0.0.0:7433 REINS_LOG_FORMAT=json
VOLUME /var/lib/reins
# Previews are on the second, once REINS_PREVIEW_LISTEN and REINS_PREVIEW_URL are set.
EXPOSE 7433 17433
ENTRYPOINT ["reins"]
CMD ["hub"]
