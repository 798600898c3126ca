"""The layer over Django REST framework: routing, serializers, lists, JSON and errors."""
