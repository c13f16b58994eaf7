apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap
  namespace: id
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap.restarts
  namespace: id
rules:
  - apiGroups:
      - coordination.k8s.io
    resourceNames:
      - id-lldap-restart
    resources:
      - leases
    verbs:
      - get
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap.restarts
  namespace: id
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: id-lldap.restarts
subjects:
  - kind: ServiceAccount
    name: id-lldap
    namespace: id
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap-restart
  namespace: id
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap
  namespace: id
spec:
  ports:
    - name: ldaps
      port: 6360
      protocol: TCP
      targetPort: 6360
  selector:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap
  namespace: id
spec:
  ingress:
    - from:
        - ipBlock:
            cidr: "0.0.0.0/0"
      ports:
        - port: 6360
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/component: lldap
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
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap
  namespace: id
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: lldap
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: id
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: lldap
        app.kubernetes.io/managed-by: pod-roles
        app.kubernetes.io/name: id
    spec:
      automountServiceAccountToken: false
      containers:
        - command:
            - /bin/pod-init
            - supervise
            - "--drain-seconds=5"
            - "--stop-seconds=30"
          image: "localhost/id-lldap:test"
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          name: service
          ports:
            - containerPort: 6360
              name: ldaps
              protocol: TCP
          readinessProbe:
            exec:
              command:
                - /bin/pod-init
                - ready
                - "--tcp=6360"
            failureThreshold: 1
            periodSeconds: 3
            timeoutSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /var/lib
              name: state
            - mountPath: /run/secrets
              name: secrets
              readOnly: true
            - mountPath: /run/supervisor
              name: supervisor
        - command:
            - /bin/pod-init
            - companion
          image: "localhost/id-lldap:test"
          name: companion
          resources:
            requests:
              cpu: "10m"
              memory: "32Mi"
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /var/lib
              name: state
            - mountPath: /run/secrets
              name: secrets
              readOnly: true
      enableServiceLinks: false
      initContainers:
        - command:
            - /bin/pod-init
            - secrets
          image: "localhost/id-lldap:test"
          name: openbao
          resources:
            requests:
              cpu: "10m"
              memory: "32Mi"
          restartPolicy: Always
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /run/pod-identity
              name: identity
              readOnly: true
            - mountPath: /run/openbao
              name: openbao
            - mountPath: /run/secrets
              name: secrets
        - command:
            - /bin/pod-init
            - restarts
            - "--lease=id-lldap-restart"
            - "--settle-seconds=5"
            - "--namespace=id"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          image: "localhost/id-lldap:test"
          name: restarts
          resources:
            requests:
              cpu: "10m"
              memory: "32Mi"
          restartPolicy: Always
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /run/supervisor
              name: supervisor
            - mountPath: /run/kubernetes
              name: kubernetes
              readOnly: true
      securityContext:
        fsGroup: 65532
      serviceAccountName: id-lldap
      terminationGracePeriodSeconds: 35
      volumes:
        - emptyDir: {}
          name: state
        - emptyDir:
            medium: Memory
          name: supervisor
        - name: identity
          projected:
            sources:
              - serviceAccountToken:
                  audience: openbao
                  expirationSeconds: 3600
                  path: token
        - emptyDir:
            medium: Memory
          name: openbao
        - emptyDir:
            medium: Memory
          name: secrets
        - name: kubernetes
          projected:
            sources:
              - serviceAccountToken:
                  expirationSeconds: 3600
                  path: token
              - configMap:
                  items:
                    - key: ca.crt
                      path: ca.crt
                  name: kube-root-ca.crt
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    kustomize.toolkit.fluxcd.io/substitute: disabled
  labels:
    app.kubernetes.io/component: lldap
    app.kubernetes.io/managed-by: pod-roles
    app.kubernetes.io/name: id
  name: id-lldap
  namespace: id
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: lldap
      app.kubernetes.io/managed-by: pod-roles
      app.kubernetes.io/name: id
  unhealthyPodEvictionPolicy: AlwaysAllow
