# A writable cgroupfs, for systemd in a user namespace.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: cgroup-writable}
handler: cgroup-writable
