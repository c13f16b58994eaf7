apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id
  namespace: id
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
    app.kubernetes.io/name: id
  name: id
  namespace: id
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
    app.kubernetes.io/name: id
  name: id
  namespace: id
spec:
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/managed-by: pod-roles
              app.kubernetes.io/name: id
  podSelector:
    matchLabels:
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: id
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
    app.kubernetes.io/name: id
  name: id
  namespace: id
spec:
  ports:
    - name: https
      port: 443
      protocol: TCP
      targetPort: 443
  selector:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-main
  namespace: id
spec:
  ingress:
    - from:
        - ipBlock:
            cidr: "0.0.0.0/0"
      ports:
        - port: 443
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/component: main
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: id
  policyTypes:
    - Ingress
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: main
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id
  namespace: id
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: main
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: id
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: main
        app.kubernetes.io/managed-by: pod-roles
        app.kubernetes.io/name: id
    spec:
      automountServiceAccountToken: false
      containers:
        - env:
            - name: POD_ROLE
              value: main
          image: "localhost/id:test"
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/pod-init
                  - node
                  - pre-stop
          name: node
          ports:
            - containerPort: 443
              name: https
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
            - mountPath: /run/pod-identity
              name: identity
              readOnly: true
      enableServiceLinks: false
      hostname: id
      serviceAccountName: id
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
            claimName: id
        - name: identity
          projected:
            defaultMode: 256
            sources:
              - serviceAccountToken:
                  audience: openbao
                  expirationSeconds: 3600
                  path: token
