---
# Like a cloud's disk, a local volume starts as root's and honours `fsGroup`. A hostPath does not.
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-@number@}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/@number@}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node]}]
