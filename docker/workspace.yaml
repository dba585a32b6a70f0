load_from:
  - grpc_server:
      host: studies
      port: 4000
      location_name: iuq
