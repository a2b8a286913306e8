# The team server. docs/install.md says how to run it.
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /out/memmoat ./cmd/memmoat && mkdir -m 700 /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/memmoat /usr/bin/memmoat
COPY --from=build --chown=nonroot:nonroot /out/data /data
ENV MEMMOAT_HOME=/data MEMMOAT_DESKTOP=off
VOLUME /data
EXPOSE 7437
ENTRYPOINT ["/usr/bin/memmoat"]
# Tokens must not cross a network in the clear, so the image wants a certificate.
CMD ["server", "--listen", ":7437", "--tls-cert", "/tls/cert.pem", "--tls-key", "/tls/key.pem"]
