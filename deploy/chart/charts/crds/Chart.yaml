# Helm installs a crds/ folder first and never deletes it. As a subchart it can also be switched off.
apiVersion: v2
name: crds
description: The metallb.io CustomResourceDefinitions
version: 0.1.0
