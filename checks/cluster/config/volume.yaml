---
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-@number@}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/lib/volumes/@number@, type: DirectoryOrCreate}
