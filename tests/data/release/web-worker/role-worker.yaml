apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: worker
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop-worker
  namespace: default
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: worker
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop-worker
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: shop
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
        app.kubernetes.io/managed-by: pod-roles
        app.kubernetes.io/name: shop
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - name: POD_ROLE
              value: worker
          image: "localhost/shop:test"
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/pod-init
                  - node
                  - pre-stop
          livenessProbe:
            exec:
              command:
                - /bin/pod-init
                - node
                - alive
            failureThreshold: 3
            periodSeconds: 10
            timeoutSeconds: 10
          name: node
          readinessProbe:
            exec:
              command:
                - /bin/pod-init
                - node
                - ready
            failureThreshold: 2
            periodSeconds: 5
            timeoutSeconds: 10
          securityContext:
            appArmorProfile:
              type: Unconfined
            capabilities:
              add:
                - AUDIT_WRITE
                - CHOWN
                - DAC_OVERRIDE
                - FOWNER
                - FSETID
                - KILL
                - MKNOD
                - NET_BIND_SERVICE
                - NET_RAW
                - SETFCAP
                - SETGID
                - SETPCAP
                - SETUID
                - SYS_CHROOT
                - NET_ADMIN
                - SYS_ADMIN
                - SYS_PTRACE
              drop:
                - ALL
            privileged: false
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /run
              name: run
            - mountPath: /dev/shm
              name: shm
      enableServiceLinks: false
      serviceAccountName: shop-worker
      terminationGracePeriodSeconds: 120
      volumes:
        - emptyDir:
            medium: Memory
          name: run
        - emptyDir:
            medium: Memory
          name: shm
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: worker
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop-worker
  namespace: default
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: shop
  unhealthyPodEvictionPolicy: AlwaysAllow
