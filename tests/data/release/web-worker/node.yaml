apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop
  namespace: default
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    argocd.argoproj.io/sync-options: "Prune=false,Delete=false"
    kustomize.toolkit.fluxcd.io/prune: disabled
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop
  namespace: default
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: "10Gi"
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop
  namespace: default
spec:
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/managed-by: pod-roles
              app.kubernetes.io/name: shop
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: shop
  policyTypes:
    - Ingress
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop
  namespace: default
spec:
  ports:
    - name: http
      port: 8080
      protocol: TCP
      targetPort: 8080
  selector:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: shop
  name: shop
  namespace: default
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: main
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: shop
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: main
        app.kubernetes.io/managed-by: pod-roles
        app.kubernetes.io/name: shop
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - name: POD_ROLE
              value: main
          image: "localhost/shop:test"
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/pod-init
                  - node
                  - pre-stop
          name: node
          ports:
            - containerPort: 8080
              name: http
              protocol: TCP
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
            - mountPath: /var/lib
              name: state
      enableServiceLinks: false
      hostname: shop
      serviceAccountName: shop
      terminationGracePeriodSeconds: 120
      volumes:
        - emptyDir:
            medium: Memory
          name: run
        - emptyDir:
            medium: Memory
          name: shm
        - name: state
          persistentVolumeClaim:
            claimName: shop
