import { Router } from 'express';
import type { UpkeepApp } from '../upkeep/feature';

/** The routes for liveness, readiness and Prometheus metrics. */
export function healthRoutes(app: UpkeepApp): Router {
  let stopping = false;
  app.lifecycle.onDrain(() => {
    stopping = true;
  });

  return Router()
    .get('/healthz', (_request, response) => void response.type('text').send('ok\n'))
    .get('/readyz', async (_request, response) => {
      const problems = stopping ? ['Belfry is stopping.'] : await app.readiness();
      response.type('text');
      if (problems.length === 0) response.send('ok\n');
      else response.status(503).send(`${problems.join('\n')}\n`);
    })
    .get('/metrics', async (request, response) => {
      const { actor, administrator } = await app.identify(request);
      if (administrator) response.type(app.metrics.contentType).send(await app.metrics.metrics());
      else
        response
          .status(actor ? 403 : 401)
          .type('text')
          .send('Send BELFRY_ADMIN_TOKEN as a bearer token.\n');
    });
}
