---
# Like a directory that an NFS provisioner makes, this is open to all and ignores `fsGroup`.
apiVersion: v1
kind: PersistentVolume
metadata: {name: shared-@number@}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteMany]
  hostPath: {path: /var/lib/volumes/shared-@number@, type: Directory}
