hosts:
  office: {max_running: 2}
  app1:
    classes:
      pdf: {max_running: 2, max_waiting: 10}
