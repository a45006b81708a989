# A Service that answers with the client's address. up.sh fills in the image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hailer-echo
spec:
  selector:
    matchLabels: { app: hailer-echo }
  template:
    metadata:
      labels: { app: hailer-echo }
    spec:
      containers:
        - name: echo
          image: IMAGE
          args: [echo]
---
apiVersion: v1
kind: Service
metadata:
  name: hailer-echo
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: { app: hailer-echo }
  ports:
    - { port: 80, targetPort: 8080 }
