import type { DeliveryApp } from '../notifications/delivery/feature';
import type { Readiness } from './readiness';

export interface UpkeepApp extends DeliveryApp {
  readiness: Readiness;
}
